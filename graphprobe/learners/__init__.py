"""Learners on plain columns: boosted trees, kernel ridge regression, and their blend. They know no graph."""
