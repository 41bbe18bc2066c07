"""The public benchmarks, downloaded on demand, and bags of digits that need no download."""
