"""Other spellings of a kernel that compute the same values in the same way."""

import ast
import copy

_SCALAR_TESTS = ("start", "limit")


def _blocks(tree):
    """The lists of statements inside the kernel's loops."""
    loops = [node for node in ast.walk(tree.body[3]) if isinstance(node, ast.For | ast.While)]
    owners = {id(node): node for loop in loops for node in ast.walk(loop) if isinstance(node, ast.stmt)}
    return [block for owner in owners.values() for name in ("body", "orelse") if (block := getattr(owner, name, None))]


def _eager(node):
    """The tensors that an expression always computes: not the arms of a conditional, a dtype or a constant."""
    if isinstance(node, ast.Call | ast.BinOp | ast.Compare) and "float(" not in ast.unparse(node)[:7]:
        yield node
    if not isinstance(node, ast.IfExp):
        for child in ast.iter_child_nodes(node):
            yield from _eager(child)


class _Swap(ast.NodeTransformer):
    def __init__(self, old, new):
        self.old, self.new = old, new

    def visit(self, node):
        return self.new if node is self.old else self.generic_visit(node)


def named(tree, rng):
    block = rng.choice(_blocks(tree))
    place = rng.randrange(len(block))
    if isinstance(block[place], ast.Assign) and (parts := list(_eager(block[place].value))):
        part = rng.choice(parts)
        _Swap(part, ast.Name("named", ast.Load())).visit(block[place])
        block.insert(place, ast.parse(f"named = {ast.unparse(part)}").body[0])
        return True
    return False


def inlined(tree, rng):
    names = [node for node in ast.walk(tree.body[3]) if isinstance(node, ast.Name)]
    for block in _blocks(tree):
        for place, (first, second) in enumerate(zip(block, block[1:], strict=False)):  # noqa: RUF007
            if isinstance(first, ast.Assign) and isinstance(second, ast.Assign):
                mentions = [node for node in names if node.id == getattr(first.targets[0], "id", None)]
                arms = [node for arm in ast.walk(second) if isinstance(arm, ast.IfExp) for node in ast.walk(arm)]
                reads = [node for node in mentions if node in ast.walk(second.value) and node not in arms]
                if len(mentions) == 2 and reads:
                    _Swap(reads[0], first.value).visit(second)
                    del block[place]
                    return True
    return False


def selected(tree, rng):
    """`if test: a = value` as `a = tl.where(test, value, a)`."""
    for block in _blocks(tree):
        for place, statement in enumerate(block):
            match statement:
                case ast.If(ast.Compare(ast.Name(left)) as test, [ast.Assign([ast.Name(name)], value)], []):
                    if left in _SCALAR_TESTS:
                        code = f"{name} = tl.where({ast.unparse(test)}, {ast.unparse(value)}, {name})"
                        block[place] = ast.parse(code).body[0]
                        return True
    return False


def respellings(text, rng):
    original = ast.parse(text)
    for change in (named, named, named, inlined, selected):
        tree = copy.deepcopy(original)
        if change(tree, rng):
            yield ast.unparse(tree) + "\n"
