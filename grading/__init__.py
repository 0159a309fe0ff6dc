"""The instructor's side. The student's tools never need this package.

`intake` finds the submissions, `matching` says whose they are, `marking` runs the tests, `scoring`
gives the points and `output` writes them down. `classroom` takes a class through all of that.
"""
