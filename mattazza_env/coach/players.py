"""To be deleted: import from `mattazza_env.coach.advice`."""

from mattazza_env.coach.advice import load_coach as load_coach
