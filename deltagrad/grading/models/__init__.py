"""`grade_model`: grade a network in any layout, given its `predict` and its `learn`.

`learn` is seen in two ways. Its arithmetic is recorded, which tells whether it is right and which
line is not. And the numbers before and after a step are compared from outside, which names the
mistake. In the order of reading:

    numbers    all the numbers in the model, as one vector that can be set and read
    student    runs predict and learn on such a vector, and finds which numbers are parameters
    layout     works out which parameter is which weight or bias
    trials     takes single steps, and fits a hypothesis about the code to them
    outside    searches for the hypothesis that fits, with as few mistakes as can be
    recording  runs learn under the checker of training programs
    reading    how the code was understood, and a counterexample, as the student sees them
    grader     makes one verdict of the two views
"""
