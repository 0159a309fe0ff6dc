"""The instructor's side. The student's tools never need this package.

`classroom` takes a class through these steps: `intake` finds the submissions, `enrolment` and
`matching` say whose they are, `entry` which version counts and how late it is, `marking` runs the
tests, `scoring` gives the points, and `output` writes them down.
"""
