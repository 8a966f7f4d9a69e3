"""Unrelated texts that serve as a baseline for similarity.

A model's cosines mean little by themselves: some models give 0.7 to any two texts. So a query's similarity
to one note is judged against its similarity to all other text. In a small workspace, these sentences
stand in for that other text.
"""

_SENTENCES = """
The train to the coast leaves twice an hour.
Soak the beans overnight, then simmer them with an onion.
Her brother plays the cello in a small orchestra.
The committee will publish its findings next spring.
Moss grows on the north side of the old wall.
Interest is calculated daily and paid each quarter.
The goalkeeper was sent off in the second half.
Rinse the filter under cold water before use.
Medieval scribes made ink from oak galls.
The compiler warns about an unused variable.
A comet's tail always points away from the sun.
Thanks, that sounds good. Talk to you later!
Select the table, and then choose a border style.
The patient should rest the ankle for ten days.
Tenants must give two months' notice in writing.
The novel follows three sisters through a long war.
河边的柳树已经发芽了。
这家工厂主要生产陶瓷餐具。
比赛因为大雾推迟了半个小时。
请把表格填好以后交到二号窗口。
唐代的长安城有一百多个坊。
小火慢炖两个小时，最后加盐。
函数的返回值是一个字符串列表。
好的，我知道了，回头再聊。
海豚用声音判断猎物的位置。
今年的棉花收成比往年略好。
他年轻的时候在剧团里画布景。
合同一式两份，双方各执一份。
駅前の本屋は日曜日も開いています。
주말에는 시장에 사람이 많습니다.
Der Zaun muss neu gestrichen werden.
El museo cierra los lunes por la tarde.
"""
# These texts mean nothing. A note matches a query only if it is more similar to the query than they are.
_GIBBERISH = "qwpfk zzrtl|xkcvbn|asdfjkl|blorf wug snerp|k3j9x0qz|ghjk tyui|jjjjj|龘靐齉爩|囧氼嘦嫑|?!#%"

SENTENCES = _SENTENCES.strip().split("\n")
GIBBERISH = _GIBBERISH.split("|")
