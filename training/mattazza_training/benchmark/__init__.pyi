from .protocol.tasks import BenchmarkTask as BenchmarkTask
from .results.files import read_benchmark as read_benchmark
from .results.model import BenchmarkResults as BenchmarkResults
from .runner import BenchmarkStatus as BenchmarkStatus
from .runner import report_benchmark as report_benchmark
from .runner import run_benchmark as run_benchmark
