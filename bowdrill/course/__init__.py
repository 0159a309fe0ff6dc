"""The course, and a student's copy of it. Nothing here runs a student's code.

manifest   every task, in learning order, from `course.toml`
tree       chooses whose five modules are imported: a student's, or the reference
stripping  makes stubs from solutions; `skeleton` tells whether they have been touched
counting   lines of code: written, and given
abilities  what a framework can run, once certain tasks work
workspace  the files that a student gets; `git` runs git
lessons    finds and reads the lessons and chapters
choosing   which workspace a command is about
notes      what a workspace remembers: hints that were shown, and tasks that are borrowed
borrowing  imports the reference's file in place of the student's
packing    puts a student's work in a zip
migration  reads work that was done when module 3's package had another name
updating/  brings a newer release into a workspace
"""
