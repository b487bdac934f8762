from .results import BenchmarkResults as BenchmarkResults
from .results import read_benchmark as read_benchmark
from .runner import BenchmarkStatus as BenchmarkStatus
from .runner import report_benchmark as report_benchmark
from .runner import run_benchmark as run_benchmark
from .tasks import BenchmarkTask as BenchmarkTask
