"""`Vec2`, `Vec3` and `Quat` mean the same compiled as in Python, and agree with NumPy and SciPy."""

import math
import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import ecs
from ecs import Array, Column, Quat, Transform, Vec2, Vec3, Write, f32

UP = Vec3(0, 0, 1)
BOTH_WAYS = pytest.mark.parametrize("compiled", [True, False])


@ecs.kernel
def sums(a, b, number):
    c = a
    c += b
    x, y, z = -a
    return (
        (a + b, a - b, a * b, a / b, a % 2, a * number, number * a, 1 / b, a + (1, 2, 3), c, a.cross(b)),  # noqa: RUF005
        (Vec3(x, y, z), Vec3(y=number), Vec3(np.asarray(a) * 2), a.normalized(), Vec3().normalized(), UP * 2),
        (a.dot(b), a.length(), a[0], a[-1], a.y, Vec2(a.x, a.y).cross(Vec2(b.x, b.y))),
        (len(a), a == b, a != b, a == Vec3(a), Vec2(1, 2) == (1, 2)),
    )


@pytest.mark.parametrize("function", [sums, sums.py_func])
def test_arithmetic_agrees_with_numpy_in_f32(function):
    for a, b in np.random.default_rng(0).normal(size=(30, 2, 3)).astype(f32):
        exact, made, numbers, facts = function(Vec3(a), Vec3(b), 0.1)
        assert all(type(each) is Vec3 for each in exact + made)
        tenth, row = f32(0.1), f32([1, 2, 3])
        expected = (a + b, a - b, a * b, a / b, a % 2, a * tenth, a * tenth, 1 / b, a + row, a + b)
        assert np.array_equal(exact[:-1], expected)
        assert np.allclose(exact[-1], np.cross(a, b), atol=1e-6)
        assert np.allclose(made, (-a, (0, 0.1, 0), a * 2, a / np.linalg.norm(a), (0, 0, 0), (0, 0, 2)), atol=1e-6)
        assert np.allclose(numbers, (a @ b, np.linalg.norm(a), a[0], a[2], a[1], np.cross(a, b)[2]), atol=1e-6)
        assert facts == (3, False, True, True, True)
    with pytest.raises(ZeroDivisionError):
        function(UP, UP, 1.0)


@ecs.kernel(error_model="numpy")
def remainders(dividends, divisors, out):
    for row in range(len(out)):
        out[row] = Vec2(dividends[row]) % Vec2(divisors[row])


def test_a_remainder_has_the_bits_of_numpys():
    rng, edges = np.random.default_rng(0), f32([0, 1e-45, 1e-9, 0.1, 1, 150, 300, 2**24, 2**28, 3e38, np.inf, np.nan])
    edges = np.concatenate([edges, np.nextafter(edges, f32(0)), -edges])
    divisors = (rng.normal(size=200_000) * 10.0 ** rng.integers(-6, 6, 200_000)).astype(f32)
    dividends = (divisors * np.round(rng.normal(size=200_000) * 2.0 ** rng.integers(34, size=200_000), 1)).astype(f32)
    pairs = zip((dividends, divisors), np.meshgrid(edges, edges), strict=True)
    dividends, divisors = (np.append(*each).reshape(-1, 2) for each in pairs)
    with np.errstate(all="ignore"):
        remainders(dividends, divisors, found := np.empty_like(dividends))
        expected = dividends % divisors
    assert np.array_equal(found, expected, equal_nan=True)
    assert (np.signbit(found) == np.signbit(expected))[~np.isnan(expected)].all()


@ecs.kernel
def turns(axis, angle, other, point):
    turn = Quat.from_axis_angle(axis, angle)
    return turn * point, turn * other, turn.inverse().rotate(point), Quat() * point


@pytest.mark.parametrize("function", [turns, turns.py_func])
def test_rotations_agree_with_scipy(function):
    for axis, other, point in np.random.default_rng(1).normal(size=(20, 3, 3)):
        turn, second = Rotation.from_rotvec(axis), Rotation.from_rotvec(other)
        turned, both, back, same = function(Vec3(axis), math.hypot(*axis), Quat(second.as_quat()), Vec3(point))
        assert np.allclose([turned, back, same], [turn.apply(point), turn.inv().apply(point), point], atol=1e-5)
        assert Rotation.from_quat(both).approx_equal(turn * second, atol=1e-5)


@ecs.kernel
def with_arrays(rows, vector, index):
    shifted = rows + vector
    rows[0] = vector + rows[1]
    rows[1] += vector
    rows[2, :] = vector
    rows -= vector * 2
    return shifted, vector[index]


@pytest.mark.parametrize("function", [with_arrays, with_arrays.py_func])
def test_a_batch_is_an_array(function):
    rows = np.arange(6, dtype=f32).reshape(3, 2)
    shifted, item = function(rows, Vec2(10, 20), -2)
    assert shifted.tolist() == [[10, 21], [12, 23], [14, 25]]
    assert rows.tolist() == [[-8, -17], [-8, -17], [-10, -20]]
    assert item == 10
    with pytest.raises(IndexError):
        function(rows, Vec2(), 2)
    with pytest.raises(ValueError):
        function(np.zeros((3, 3), f32), Vec2(), 0)


class Body(ecs.Fragment):
    at: Vec2 = Vec2(1, 2)
    before: Vec2 = Vec2()
    plain: Array[f32, 2] = (0, 0)
    corners: Array[Vec2, 2] = ((0, 0), (0, 0))


def step_body(body: Write[Body]):
    start = body.at
    body.at += Vec2(10, 20)
    body.at.x = 5
    body.at[1] += 1 if start.x > 0 else 2
    start.y = -2
    body.before = start
    body.plain = body.at
    body.corners[1] = body.at + body.plain


def step_bodies(bodies: Write[Column[Body]]):
    bodies.at += Vec2(100, 0)
    for i in range(len(bodies)):
        bodies[i].before.x += bodies.at[i, 0]


@BOTH_WAYS
def test_reading_a_field_copies_and_setting_a_component_stores(compiled):
    world = ecs.World()
    first, second = world.spawn(2, Body(at=[[1, 2], [-1, 0]]))
    world.add_processors(ecs.processor(each, compiled=compiled) for each in (step_body, step_bodies))
    world.step(1)
    assert world.get(first, Body) == Body((105, 23), (106, -2), (5, 23), ((0, 0), (10, 46)))
    assert world.get(second, Body) == Body((105, 22), (104, -2), (5, 22), ((0, 0), (10, 44)))


def as_arrays(transform: Write[Transform]):
    view = transform.position
    view[:2] = transform.scale[1:].sum()
    transform.position += np.abs(transform.scale)
    transform.scale[:] = transform.position.sum() + view[2] + len(view)
    transform.rotation = (0, 0, 0, transform.scale[0] - view[1])


def as_vectors(transform: Write[Transform]):
    transform.rotation *= Quat.from_axis_angle(UP, math.pi / 2)
    transform.position += UP * 2
    transform.position.x += (transform.position - transform.scale).length()
    transform.position[1:] *= 2
    transform.scale = transform.rotation * transform.position + transform.scale.normalized() * 0
    made = Transform(position=transform.position)
    transform.position.z = made.position.dot(UP) + made.scale.y


@BOTH_WAYS
@pytest.mark.parametrize(
    ("function", "position", "rotation", "scale"),
    [
        (as_arrays, (6, 7, 4), (0, 0, 0, 17), (24, 24, 24)),
        (as_vectors, (9, 12, 7), (0, 0, 0.5**0.5, 0.5**0.5), (-12, 9, 6)),
    ],
)
def test_the_fields_of_a_transform_are_arrays_and_vectors(compiled, function, position, rotation, scale):
    world = ecs.World()
    (entity,) = world.spawn(1, Transform(position=Vec3(4, 6, 1), scale=(1, 2, 3)))
    world.add_processors(ecs.processor(function, compiled=compiled))
    world.step(1)
    after = world.get(entity, Transform)
    assert np.allclose([*after.position, *after.rotation, *after.scale], position + rotation + scale, atol=1e-5)


@BOTH_WAYS
def test_the_product_of_two_transforms_rotations_is_by_component_and_warns(compiled):
    @ecs.processor(compiled=compiled)
    def square(transform: Write[Transform]):
        transform.rotation = transform.rotation * transform.rotation

    world = ecs.World()
    (entity,) = world.spawn(1, Transform(rotation=(1, 2, 3, 4)))
    with pytest.warns(ecs.ProcessorWarning, match=r"Quat\(a.rotation\)"):
        world.add_processors(square)
        world.step(1)
    assert world.get(entity, Transform).rotation.tolist() == [1, 4, 9, 16]


class Place(ecs.Fragment):
    value: Vec2


class Pace(ecs.Fragment):
    value: Vec2


def test_arithmetic_with_a_python_float_stays_f32_and_is_vectorised(llvm_of):
    def drift(place: Write[Place], pace: Pace, time: ecs.Time):
        place.value += pace.value * time.dt * 0.5
        place.value.y -= f32(1)

    code = llvm_of(drift)
    assert re.search(r"fmul <([4-9]|\d\d) x float>", code)
    assert not re.search(r"f(mul|add) (<\d+ x )?double", code)


class Beacons(ecs.Resource):
    at: Column[Vec2]


def test_a_resource_holds_a_column_of_vectors_as_an_array(tmp_path):
    @ecs.processor
    def home(place: Write[Place], beacons: Beacons):
        place.value += beacons.at[1] + Vec2(beacons.at[0]).normalized()

    world = ecs.World()
    (entity,) = world.spawn(1, Place)
    world.add_resource(Beacons([Vec2(0, 3), Vec2(5, 6)]))
    world.save(tmp_path / "beacons")
    world = ecs.World.load(tmp_path / "beacons", elements=[Place, Beacons])
    world.add_processors(home)
    world.step(1)
    assert world.get(entity, Place).value == Vec2(5, 7)
    assert world.resource(Beacons).at.shape == (2, 2)
    assert Beacons().at.shape == (0, 2)
