import pytest

from cyclecheck.importers.reader import read_series


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "sweep.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_series(path, **options)

    return read
