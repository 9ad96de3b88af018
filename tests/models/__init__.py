"""Tests of `lanewise.Model`, on files that they write themselves."""
