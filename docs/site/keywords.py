"""Show the parameters of functions that take a call, which their source does not spell out."""

import inspect

import griffe


class Keywords(griffe.Extension):
    def on_function_instance(self, *, func, **_):
        if not any(each.callable_path.endswith("takes") for each in func.decorators):
            return
        public = griffe.dynamic_import(func.path)
        func.docstring.value = public.__doc__
        func.parameters = griffe.Parameters(
            *map(_parameter, inspect.signature(public).parameters.values())
        )


def _parameter(real):
    annotation = inspect.formatannotation(real.annotation).replace("collections.abc.", "")
    return griffe.Parameter(
        real.name,
        annotation=None if real.annotation is real.empty else annotation,
        kind=griffe.ParameterKind[real.kind.name.lower()],
        default=None if real.default is real.empty else repr(real.default),
    )
