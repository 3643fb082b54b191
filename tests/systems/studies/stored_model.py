"""What study-of-a-function-1.jsonl is of. The first release wrote it, with two runs."""

import ecs


class Height(ecs.Fragment):
    metres: ecs.f32


@ecs.processor
def grow(height: ecs.Write[Height]):
    height.metres += 1


def forest(seed):
    return {"time": seed + 0.5, "processor": grow.name}
