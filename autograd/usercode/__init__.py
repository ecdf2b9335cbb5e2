"""Look into the user's own code and objects. The compiler, `nn` and the graders all do it here.

authorship   whose code a file, module, class, function or frame is; and `Location`, a line of it
reach        all that an object holds or a function uses, each with its access path
snapshot     saves all that, to tell what has changed and to put it back
"""

from autograd.usercode.authorship import Location, author, author_of_file, is_users, user_location
from autograd.usercode.reach import AccessPath, Attribute, contents, is_tensor, reachable, walk
from autograd.usercode.snapshot import Snapshot
