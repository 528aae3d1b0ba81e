"""The R2 penalty of Mescheder, Geiger and Nowozin (arXiv:1801.04406): γ/2 E‖∇D(fake)‖², with γ as `weight`."""

from ._penalties import ZeroCentred


class R2(ZeroCentred):
    revision = 1
    side = "fake"
