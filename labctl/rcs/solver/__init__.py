"""The monostatic echo of a conducting mesh, by shooting and bouncing rays, physical optics and edge currents."""

from labctl.rcs.solver.limits import check
from labctl.rcs.solver.meshes import Mesh
from labctl.rcs.solver.solution import solve

__all__ = ["Mesh", "check", "solve"]
