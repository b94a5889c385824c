from tests.frameworks.sdks import sdks  # noqa: F401
