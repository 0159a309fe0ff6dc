"""What the inference track's tasks stand on, and what joins them into an engine.

parts       a model's sizes, and its matrices as float32
packed      the same matrices at any width, on your quantised kernels
requests    what a server is asked for, and the work of one step
engine      runs such work through a model and a paged cache; `attending` launches your kernel
cached_gpt  your GPT-2, through your plain cache
tokenizers  the published ways to cut text into words, and the older kind of vocabulary
"""
