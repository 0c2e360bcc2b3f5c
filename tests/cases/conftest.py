from importlib.util import find_spec

collect_ignore = [] if find_spec("gensim") else ["test_word2vec_gensim.py"]
