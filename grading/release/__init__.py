"""Makes a course's two git repositories. docs/releasing.md describes them.

instructor  a private copy of Bowdrill, with the solutions, to which tasks can be added
students    what that copy hands out: stubs, visible tests, lessons, tools and a workflow
repository  commits generated files to either one, beside whatever a person has committed
autograder  the script that Classroom 50 runs
"""
