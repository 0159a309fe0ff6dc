"""The instructor's side: `intake` reads submissions, `marking` marks one, `gradebook` writes marks
down, and `classroom` does all three for a class. The student's tools never need this package.
"""
