"""pytest's output for `make gpu`: each outcome at once, with its figures, as a time limit may cut off a summary."""

import os

import pytest
import torch

from bench.train.fast.capture import CaptureBroke


class LineForEachTest:
    def __init__(self, is_worker):
        self.is_worker, self.spoilt = is_worker, False

    def pytest_report_teststatus(self, report):
        if report.when == "call":
            return report.outcome, "", ""

    def pytest_runtest_logreport(self, report):
        if not self.is_worker and (report.when == "call" or not report.passed):
            figures = "".join(f"; {name}: {value}" for name, value in report.user_properties)
            print(f"{report.outcome:<8}{report.head_line}{figures}", flush=True)
            if not report.passed:
                print(report.longreprtext, flush=True)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call):
        self.spoilt |= bool(call.excinfo and call.excinfo.errisinstance((CaptureBroke, torch.AcceleratorError)))

    def pytest_runtest_logfinish(self):
        """After such an error CUDA is of no more use in this process, which would fail all the tests that are left."""
        if self.spoilt and self.is_worker:
            os._exit(1)
