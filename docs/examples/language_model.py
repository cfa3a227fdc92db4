"""Diagnostics of distilbert/distilgpt2. This needs torch and transformers, and downloads the model.

The text is the help topics that come with Python.
"""

import pydoc_data.topics

import matplotlib.pyplot as plt
import numpy as np
import parzen
import torch
from transformers import AutoModel, AutoTokenizer

NAME, LAYER = "distilbert/distilgpt2", 2
tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModel.from_pretrained(NAME, attn_implementation="eager").eval()
text = " ".join(" ".join(pydoc_data.topics.topics.values()).split()[:3000])
tokens = torch.tensor(tokenizer(text, verbose=False)["input_ids"][:2048]).reshape(16, 128)

captured = []
model.h[LAYER].mlp.c_fc.register_forward_hook(lambda _, __, output: captured.append(output))
with torch.no_grad():
    attention = model(tokens, output_attentions=True).attentions[LAYER]
figure, panels = plt.subplots(1, 3, figsize=(14, 4.6), layout="constrained")

# One density for each of 3,072 neurons' inputs to the GELU, which passes what is above 0.
inputs = captured[0].flatten(0, 1).T
firing = parzen.KDEBatch(inputs).sf([0])[:, 0]
print(
    f"{(firing < 0.002).sum()} dead and {(firing > 0.9).sum()} saturated of {len(firing)} neurons"
)
ranked = np.argsort(firing)
shown = ranked[[0, 1, 300, 1000, 2000, 2800, -2, -1]]
flags = [" (dead)" if p < 0.002 else " (saturated)" if p > 0.9 else "" for p in firing[shown]]
parzen.KDEBatch(inputs[shown]).plot(panels[0])
panels[0].axvline(0, color="0.3", lw=0.8)
labels = [f"{n}: fires {firing[n]:.1%}{flag}" for n, flag in zip(shown, flags, strict=True)]
panels[0].set(yticklabels=labels, xlabel="input to the GELU", title="neurons")

# Each head's weight on the previous token lies in [0, 1], and piles up at the ends.
previous = attention.diagonal(-1, 2, 3).transpose(0, 1).flatten(1)
parzen.KDEBatch(previous, 0.03, bounds=(0, 1)).plot(panels[1], limits=(0, 1))
panels[1].set(xlabel="attention to the previous token", title="heads")

# The token embeddings' first two principal components: peaks are clusters, and the lowest
# leave-one-out densities are outliers.
embeddings = model.wte.weight - model.wte.weight.mean(0)
plane = embeddings @ torch.linalg.eigh(embeddings.T @ embeddings).eigenvectors[:, -2:]
kde, points = parzen.KDE(plane), plane.detach().numpy()
kde.plot(panels[2], masses=[0.25, 0.5, 0.8, 0.99])
centres = [np.linalg.norm(points - peak, axis=1).argmin() for peak in kde.modes()[:3]]
for rows, color in ((centres, "black"), (np.argsort(kde.loo_logpdf())[:4], "C3")):
    panels[2].plot(*points[rows].T, ".", color=color)
    for row in rows:
        word = ascii(tokenizer.decode([row]))
        panels[2].annotate(word, points[row], color=color, fontsize=8, parse_math=False)
panels[2].set(title="embeddings: peaks and outliers")
figure.savefig("language_model.png", dpi=90)
