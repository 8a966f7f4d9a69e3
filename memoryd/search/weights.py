"""The weights and thresholds that decide the order of a search's results, each with its meaning.

A block's raw score is a weighted sum of evidence, multiplied by some factors. `rank.py` does that sum.
After you change a number here, run `benchmarks/recall.py` and update the tables in docs/search.md.

Limits on the work done, such as the number of spellings tried, stand beside the code that they limit.
The stores below this package have five numbers of their own, which only choose candidates: two boosts in
`index/queries.py`, and the least similarity that is a match in `embedding/similarity.py`.
"""

# ---- Query terms. An ordinary term has the weight 1.

WEAK_TERM = 0.5  # a Chinese character inside a longer word, or a pair that includes a particle
TIME_TERM = 0.5  # a word that names a time, when some notes are from that time
CUE_TERM = 0.25  # a word that asks for the present or the origin, such as "latest" or 最初
FUZZY_TERM = 0.7  # a near spelling that replaces a word which no note has
EVERYDAY_TERM = 0.8  # a word that people say whatever the subject, such as "thing" or 大概
LATIN_TERM = 2  # a word in another script, in a query that has Chinese, Japanese or Korean
TOPIC_TERM = 1.2  # a word that some heading, title, tag or path has
STRADDLING_TERM = 0.4  # a pair of Chinese characters that belong to two different words
IDF_POWER = 0.8  # below 1, so that one rare word of a question does not outweigh all the others
# An English word stands in for a Chinese one if it is in this many times as many passages.
TRANSLATION_SHARE = 0.5
SYNONYM = 0.4  # another word of an anchor that the query names
# A synonym is left out when it is in more than this share of the passages, and in more than this many.
COMMON_SYNONYM_SHARE = 0.03
COMMON_SYNONYM_PASSAGES = 5
# How strongly the score falls when no note has some of the query's terms. 0 would ignore them.
ABSENT_TERM_POWER = 0.8

# ---- Candidates: the passages that are fetched from the index and scored. More results get more.

KEYWORD_CANDIDATES = 16
KEYWORD_CANDIDATES_PER_RESULT = 3
STANDING_CANDIDATES = 6  # from the core file and the other standing files
CANDIDATES_BESIDE_STANDING = 10  # in place of KEYWORD_CANDIDATES, if there are such files
DATED_CANDIDATES = 12  # from the time that the query names
SEMANTIC_CANDIDATES = 16
SEMANTIC_CANDIDATES_PER_RESULT = 2
SCORED_NOTES = 50  # that get a BM25 score for their whole text
SCORED_NOTES_PER_RESULT = 2
LEADING_NOTES = 4  # the best of those notes, which are sure to have passages among the candidates
PASSAGES_PER_LEADING_NOTE = 2
SCORED_BLOCKS = 24  # that get an exact score; the others only get an estimate
SCORED_BLOCKS_PER_RESULT = 5
MAX_COPIES = 10  # of blocks with the same text, unless more results are asked for
LEAST_EFFORT = 0.15  # each of several workspaces fetches this share, plus its share of the terms
# When copies and deleted files use up the candidates, the search ranks again for this many results.
WIDER_SEARCHES = (20, 80, 320, 1280)

# ---- Evidence. Each measure is near 1 for a perfect match, and is multiplied by its weight here.

EVIDENCE = {
    "block": 0.3,  # BM25 of the block
    "closeness": 0.33,  # how many of the terms are in the block or near it
    "neighbourhood": 0.25,  # BM25 of the blocks around it, with their headings
    "question": 0.2,  # BM25 of the block before it, if that block asks a question
    "note": 0.2,  # BM25 of the whole note
    "meaning": 1.0,  # the block's similarity to the query
    "nearby": 0.3,  # the mean similarity of the blocks around it
}
# A note of the memory with more passages than this is a collection: its whole text says nothing of a block.
COLLECTION_PASSAGES = 20
COLLECTION_NOTE_SCORE = 0.8  # what each of its passages gets in place of the note's BM25
PERIOD_EVIDENCE = 0.15  # for a note from the time that the query names
PERIOD_ONLY_EVIDENCE = 1  # the same, when the query asks for nothing but that time

BM25_K1 = 0.7  # how slowly repeats of a term stop adding to the score
BM25_B = 0.15  # how much a long block is marked down
USUAL_BLOCK_CHARS = 180
NEIGHBOUR_REACH = 3  # how many blocks on each side are a block's neighbourhood
# What a term counts for in `closeness`, by its distance in blocks. Earlier blocks count for more,
# because a reply often leaves out the words of the question.
NEIGHBOUR_TERM = {-1: 0.7, 1: 0.5, -2: 0.4, 2: 0.35, -3: 0.25, 3: 0.25}

SEMANTIC_REACH = 2  # how many blocks on each side count for `nearby`
UNRELATED_SIMILARITY = 0.1  # a similarity up to this is no evidence
# When the summed idf of the query's terms is above this (about three rare words), the model counts less.
SHORT_QUERY_IDF = 15

# ---- Factors that depend on the query.

# The share of the query's terms that the note has is raised to this power.
KEYWORD_COVERAGE_POWER = 0.6  # in a list of keywords, every word is meant
SENTENCE_COVERAGE_POWER = 0.2
PHRASE_FACTOR = 1.3  # the query's words stand in a row
LABEL_FACTOR = 1.2  # the block starts with a query word and a colon, as in "Root cause: …"
OPENING_FACTOR = 1.08  # the block is the first of its section
WHEN_FACTOR = 1.15  # the query asks when, and the block names a time
NAMED_FACTOR = 1.25  # the query names a document or its folder; this undoes its SOURCE_FACTOR
DATE_GAIN = 0.7  # the note is from the time that the query names
DATE_FADE_DAYS = 3  # that gain falls to 1/e at this distance from the time

# ---- Factors that don't depend on the query. They are near 1, so they only reorder near-equals.

NEUTRAL_PRIORITY = 50  # an area with this priority has the factor 1
PRIORITY_POINTS_TO_DOUBLE = 90
SOURCE_FACTOR = {"standing": 1.15, "memory": 1, "document": 0.8}
STALE_FACTOR = 0.8  # the note is in a stale area, or is superseded
CONVERSATION_FACTOR = 0.55  # the note is an imported conversation; its low priority counts too
QUOTED_WORDS = 4  # a conversation that has a query of so many words, word for word,
PROMOTED_CLOSENESS = 0.98  # or more than this share of its terms, and more than the first notes,
PROMOTED_PLACE = 2  # has at most this many hits above it
LINK_GAIN = 0.06  # reached when this many other notes link to the note:
MANY_LINKS = 15
RECENCY_GAIN = 0.08  # for a note from today
RECENCY_HALF_LIFE_DAYS = 45
RECENT_DAYS = 365  # older passages get no candidate places for being the newest

# ---- What is true now. `updates.py` and `order.py` apply these after the ranking, to raw scores.

# A block is on the same subject as a hit if it has this share of the query terms that the hit has,
SUBJECT_SHARE = 0.75
SUBJECT_MEANING_SHARE = 0.9  # or this share of the hit's similarity to the query,
RIVAL_SCORE = 0.8  # and this share of the hit's score, unless it announces a change.
LINKED_RIVAL_SCORE = 0.5  # that share, for the first hit of another workspace
LINKED_COMPARED_HITS = 3  # so many hits of each workspace may update, or be updated by, those of another
MIN_SUBJECT = 0.5  # a hit with less of the query's subject than this is compared with nothing
NAMED_SHARE = 0.3  # the clause that updates a hit must name this much of the subject in whole phrases
LATER_CANDIDATES = 8  # the newest passages on the subject, fetched when a query asks for a value

CLAIM_REACHES = (25, 80)  # a value's strength is the share of the subject within so many characters of it
MIN_CLAIM_STRENGTH = 0.3
CLAIM_VOTERS = 3  # how many of the best hits decide what kind of value is asked for
# A claim is about the subject if it has this share of the strongest claim's strength,
CLAIM_SHARE = 0.7
CHANGE_CLAIM_SHARE = 0.45  # or this share, if its block announces a change and names a part of the subject,
WEAK_CLAIM_SHARE = 0.3  # or this share, if its block announces a change and names this much of the subject,
CLAIM_NAMED_SHARE = 0.45  # or if it announces none and names this much.

LEAD_MARGIN = 1.01  # the hit that the query's tense asks for is put this far above the best
CHANGE_FACTOR = 1.8  # the block gives a new value
# At most this, for the best hit of a source that the first hit is not from.
VARIETY_FACTOR = {"standing": 1.7, "memory": 1.7, "document": 1.3}
OUTDATED_FACTOR = 0.9  # a later block updates it
REPEAT_FACTOR = 0.6  # for each hit above it that it repeats:
REPEAT_OVERLAP = 0.7  # it is from another day, and they share this much of their words
REPEATS_CHECKED = 10  # how many of the first hits it is compared with
GOOD_MATCH_SCORE = 0.5  # `--sort date` shows the hits that have this share of the best score
GOOD_DATED_SCORE = 0.8  # a conversation joins them if it has this share of the best reported score

# ---- Reported scores, from 0 to 1. Each tier stays below the one before it.

ANCHOR_SCORE = 1
TITLE_SCORE = 0.95
HEADING_SCORE = 0.92
KEYWORD_CEILING = 0.92
HALF_SCORE = 0.3  # the raw score that becomes half of the ceiling

# ---- Snippets. A snippet grows from its block toward the side with the better blocks.

SNIPPET_SHARPNESS = 4  # scores lie close together, so their ratio is raised to this power
SNIPPET_BASE_RELEVANCE = 0.05  # of a block that matches nothing
SNIPPET_SIDE = {-1: 1, 1: 1.3}  # an answer more often follows the query's words than precedes them
SNIPPET_HALVING_CHARS = 300  # a side that has grown this much is half as attractive
