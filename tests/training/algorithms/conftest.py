import pytest


@pytest.fixture(scope="module", autouse=True)
def no_curve():
    """Drawing it would take longer than most of these runs do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mattazza_training.run.metrics.draw_curve", lambda folder: folder.write("curve.png", b"curve"))
        yield
