import pytest


@pytest.fixture
def write(tmp_path):
    """Write text to a file of that name. In the text, `|` stands for a tab."""

    def written(name, text):
        path = tmp_path / name
        path.write_bytes(text.replace("|", "\t").encode())
        return path

    return written
