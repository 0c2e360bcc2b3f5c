"""The segmenter of Pegoraro et al.: simulate cases, train CBOW networks, and cut at peaks."""
