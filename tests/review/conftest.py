from tests.review.site import reviewer, site, ward  # noqa: F401
from tests.support.browser import browser, page  # noqa: F401
