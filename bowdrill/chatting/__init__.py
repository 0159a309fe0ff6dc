"""What `chat` and `train lora` need to run a published model. Nothing of a model is run as code.

files      finds a model's files, in a folder or on the Hugging Face hub
settings   reads `config.json`, and refuses what the modern block cannot do
weights    reads safetensors a stretch at a time, into a Llama's parts
template   writes a conversation as tokens, by the model's own template
adapters   what `train lora` leaves, and how it joins the weights
models     all of those together
"""
