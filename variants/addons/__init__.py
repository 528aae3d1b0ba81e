"""The shipped add-ons, one to a file. Installed as `bench.variants.addons`."""

REVISION = 1
