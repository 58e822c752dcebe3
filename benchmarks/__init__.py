"""Speed and accuracy measurements. ci/benchmark runs them."""
