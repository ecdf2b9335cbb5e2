"""Check a student's own work. Every grader gives a `Verdict`.

files       `deltagrad check`, which picks the grader for a file
training    `grade_training`, for a whole training program
functions   `grade_deltas` and `grade_step`, for a function to a homework's signature
models      `grade_model`, for a network in any layout
layers      `grade_backward`, for one layer or gradient function
engines     `grade_engine`, for a `Value` or `Tensor` class
formulas    `check_formula` and `check_derivative`, for a typed formula
handins     `deltagrad grade`, for a class's files
"""
