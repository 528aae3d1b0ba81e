"""The R1 penalty of Mescheder, Geiger and Nowozin (arXiv:1801.04406): γ/2 E‖∇D(real)‖², with γ as `weight`."""

from ._penalties import ZeroCentred


class R1(ZeroCentred):
    revision = 1
    side = "real"
    needs_fakes = False
