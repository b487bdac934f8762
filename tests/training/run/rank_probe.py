"""`mattazza train`, after which each rank writes what it holds into the folder named by the first argument."""

import sys
from pathlib import Path

import safetensors.torch

from mattazza_app.cli import main
from mattazza_training.run.loop import Trainer

folder, run = Path(sys.argv.pop(1)), Trainer.run


def run_and_tell(self, reporter):
    run(self, reporter)
    safetensors.torch.save_file(self.learner.shared_state(), folder / f"rank-{self.ranks.rank}.safetensors")


Trainer.run = run_and_tell
main()
