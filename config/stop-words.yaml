# What a search of documents passes over, unless the query has nothing else. Words of asking are rare in
# documents, so they would count for more than the subject does.

english: >-
  a about am an and any are as at be been being but by can could d did do does don for from had has have he her his
  how i if in into is it its ll m many me much my of on or our please re s shall she should so t tell than that the their them
  then there these they this those to us ve was we were what when where which who whom whose why will with would you your

# Each cuts a run of characters in two. Longer ones come first.
chinese: [为什么, 為什麼, 是什么, 是什麼, 是多少, 怎么样, 怎么办, 有没有, 能不能, 是不是, 有哪些, 告诉我, 什么, 什麼, 怎么, 怎麼,
          怎样, 如何, 多少, 哪些, 哪个, 哪里, 哪儿, 是否, 请问, 可以, 是谁, 吗, 嗎, 呢]

# These count only as half of a pair.
particles: 的了是在和与及或把被有我你他她它这那个用就都也要能该吧啊
