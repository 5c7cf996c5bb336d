from tests.handover.chart import chart  # noqa: F401
