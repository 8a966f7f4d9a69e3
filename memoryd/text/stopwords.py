"""Words that say nothing of a text's subject. They are indexed all the same, for phrases."""

import re

_ENGLISH = """
a about after again all also am an and any are as at be because been before being between both but by
can could d did didn do does doesn doing don done during each for from had has have having he her here
hers him his how i if in into is isn it its just ll m me more most my no nor not of off on once only or
other our ours out over re s shall she should so some such t than that the their theirs them then there
these they this those through to too under until up us ve very was wasn we were what when where which
while who whom whose why will with would you your yours
"""
ENGLISH = frozenset(_ENGLISH.split())

# Characters that are mostly grammar. Each is also a part of real words (目的, 了解), so none is cut out.
PARTICLES = frozenset("的了吗呢吧啊呀着过是在和与及或也都就还又把被这那我你他她它们个之有为のはをにがとでも")

# A Korean noun of one syllable and its particles, such as 차를 (the car) or 집에서는 (at home).
KOREAN_SHORT_NOUN = re.compile(
    "([가-힣])(?:에서|에게|한테|으로|까지|부터|보다|처럼|하고|이랑|이나|이다|입니다|[은는이가을를의에로와과랑도만들]){1,3}"
)

# The Chinese words that ask a question, such as 为什么 (why), 怎么 (how) and 哪个 (which).
QUESTION_WORDS = re.compile(
    "为什么|什么时候|怎么样|是不是|有没有|什么|怎么|怎样|如何|为何|哪一?[些个里儿天位种年]?|多少|是否|请问|谁"
)
