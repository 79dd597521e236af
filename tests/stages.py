"""Small stages for tests, written as usda text."""

import numpy as np

BODY = ("PhysicsRigidBodyAPI", "PhysicsCollisionAPI", "PhysicsMassAPI")
STATIC = ("PhysicsCollisionAPI",)
RED, GREEN, BLUE, WHITE = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)


def numbers(values):
    return "(" + ", ".join(str(float(value)) for value in values) + ")"


def prim(kind, name, *lines, apis=(), meta=""):
    schemas = f"prepend apiSchemas = {list(apis)}\n".replace("'", '"') if apis else ""
    return f'def {kind} "{name}" (\n{schemas}{meta}\n)\n{{\n' + "\n".join(lines) + "\n}"


def placed(at=(0, 0, 0), turn=(0, 0, 0), scale=(1, 1, 1)):
    return (
        f"double3 xformOp:translate = {numbers(at)}\nfloat3 xformOp:rotateXYZ = {numbers(turn)}\n"
        f"float3 xformOp:scale = {numbers(np.broadcast_to(scale, 3))}\n"
        'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateXYZ", "xformOp:scale"]'
    )


def painted(colour):
    return f"color3f[] primvars:displayColor = [{numbers(colour)}]"


def in_partition(name):
    return f'token primvars:omni:scenePartition = "{name}"'


def cube(name, at, size=0.1, *lines, turn=(0, 0, 0), apis=()):
    return prim("Cube", name, "double size = 1", placed(at, turn, size), *lines, apis=apis)


def body(name, at, size=0.1, *lines, mass=1.0, turn=(0, 0, 0)):
    return cube(name, at, size, f"float physics:mass = {mass}", *lines, turn=turn, apis=BODY)


def wall(name, at, size, *lines, turn=(0, 0, 0)):
    return cube(name, at, size, *lines, turn=turn, apis=STATIC)


def joint(kind, name, parent, child, *lines, at=((0, 0, 0), (0, 0, 0)), apis=()):
    """`at` is in each prim's own, scaled, space."""
    ends = [f"rel physics:body{side} = <{path}>" for side, path in enumerate((parent, child)) if path]
    frames = [f"point3f physics:localPos{side} = {numbers(at[side])}" for side in (0, 1)]
    return prim(f"Physics{kind}Joint", name, *ends, *frames, *lines, apis=apis)


def surface(*inputs, nodes=(), path):
    """A UsdPreviewSurface material at `path`/Look, bound to `path`."""
    shader = prim("Shader", "Surface", 'uniform token info:id = "UsdPreviewSurface"', *inputs, "token outputs:surface")
    look = prim(
        "Material", "Look", f"token outputs:surface.connect = <{path}/Look/Surface.outputs:surface>", shader, *nodes
    )
    return f"rel material:binding = <{path}/Look>\n{look}"


def glowing(colour, path):
    return surface(
        "color3f inputs:diffuseColor = (0, 0, 0)", f"color3f inputs:emissiveColor = {numbers(colour)}", path=path
    )


def marker(name, at, colour=RED, radius=0.05, parent=""):
    lines = f"double radius = {radius}", placed(at), glowing(colour, f"{parent}/{name}")
    return prim("Sphere", name, *lines, apis=("MaterialBindingAPI",))


def mesh(name, points, faces, *lines, apis=()):
    return prim(
        "Mesh",
        name,
        f"point3f[] points = [{', '.join(map(numbers, points))}]",
        f"int[] faceVertexCounts = {[len(face) for face in faces]}",
        f"int[] faceVertexIndices = {[index for face in faces for index in face]}",
        *lines,
        apis=apis,
    )


def poster(name, *lines, y=0.0, apis=("MaterialBindingAPI",)):
    """A 2 m square facing -Y, centred 1.5 m up."""
    corners = [(-1, y, 0.5), (1, y, 0.5), (1, y, 2.5), (-1, y, 2.5)]
    uvs = 'texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "vertex")'
    return mesh(name, corners, [[0, 1, 2, 3]], uvs, *lines, apis=apis)


def text(*prims, up="Z", metres=1, header=""):
    units = "" if metres is None else f"metersPerUnit = {metres}"
    return f'#usda 1.0\n(\nupAxis = "{up}"\n{units}\n{header}\n)\n' + "\n".join(prims) + "\n"


FLOOR = wall("Floor", (0, 0, -0.05), (40, 40, 0.1))
TABLE = wall("Table", (0, 0, 0.4), (1.6, 0.8, 0.8))
BOX = body("Box", (0, 0, 0.85))
WEIGHTLESS = prim("PhysicsScene", "Physics", "float physics:gravityMagnitude = 0")
DOOR = "\n".join([
    body("Door", (0.4, 0, 1.1), (0.8, 0.04, 2), mass=15),
    joint("Revolute", "Hinge", None, "/Door", 'uniform token physics:axis = "Z"', at=((0, 0, 1.1), (-0.5, 0, 0))),
])  # fmt: skip
