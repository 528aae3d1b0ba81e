def drift(scores):
    return scores.square().mean()
