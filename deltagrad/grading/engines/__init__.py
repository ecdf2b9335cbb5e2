"""Grade a student's own `Value` class, by running small graphs on it and on ours.

`grader` gives the verdict on what the `checks` find. Each check builds some `graphs`, and `runs`
them through the `adapter` to the student's class. `arrays` has the checks for a `Tensor` class.
"""
