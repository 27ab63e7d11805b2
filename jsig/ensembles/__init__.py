"""Learners made of many fits: bagging, forests and boosting."""
