"""`mattazza export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mattazza_app.output import console
from mattazza_env.support.names import printable


def command(
    spec: Annotated[str, Argument(metavar="SPEC", help="A shipped policy, a checkpoint or a run folder.")],
    file: Annotated[Path, Argument(metavar="FILE", help="The file to write, such as champion.onnx.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace FILE if it exists.")] = False,
) -> None:
    """Write a policy as ONNX, from an observation and an action mask to a logit for each card."""
    from mattazza_training import export_policy

    export_policy(spec, file, overwrite=overwrite)
    console.out.print(
        printable(f"Wrote {file}, and checked it with onnxruntime. The card to play has the highest logit."),
        "Inputs:  observation float32 [batch, 491], action_mask int8 [batch, 40]",
        "Output:  logits float32 [batch, 40]",
        sep="\n",
        soft_wrap=True,
    )
