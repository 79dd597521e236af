"""Reads back from a real ovstage."""

import re

import numpy as np
import ovstage

_open_usd_from_string = ovstage.population.open_usd_from_string


def _open_and_remember(stage, usda, *arguments, **options):
    """ovstage does not publish metersPerUnit, so it is read from the root layer on its way in."""
    stage.root_layer = usda
    _open_usd_from_string(stage, usda, *arguments, **options)


ovstage.population.open_usd_from_string = _open_and_remember


class Reader:
    def __init__(self, stage):
        self._stage = stage

    @property
    def metres(self):
        authored = re.search(r"metersPerUnit = (\S+)", self._stage.root_layer)
        return float(authored[1]) if authored else 0.01

    @property
    def sealed(self):
        with self._stage.get_attribute_write_floor() as floor:
            return floor.fetch()

    def value(self, path, attribute):
        """A flat array, or None."""
        with ovstage.PathDictionary(self._stage) as paths:
            path_list = paths.create_path_list_from_strings([path])
            with self._stage.query_from_path_list(path_list) as query:
                found = self._read(paths, query, attribute)
            paths.destroy_path_list(path_list)
        return found.get(path)

    def number(self, path, attribute):
        return self.value(path, attribute)[0].item()

    def matrix(self, path):
        """To the stage's space, for column vectors."""
        return self.value(path, "omni:fabric:worldMatrix").reshape(4, 4).T

    def token(self, path, attribute):
        if (value := self.value(path, attribute)) is None:
            return None
        with ovstage.PathDictionary(self._stage) as paths:
            return paths.token_to_string(int(value[0])) if value[0] else ""

    def inherited_token(self, path, attribute):
        while path and (token := self.token(path, attribute)) is None:
            path = path.rpartition("/")[0]
        return token if path else ""

    def targets(self, path, relationship):
        with ovstage.PathDictionary(self._stage) as paths:
            return [paths.path_to_string(int(target)) for target in self.value(path, relationship)]

    def of_type(self, kind):
        wanted = ovstage.Filter([ovstage.Predicate("usd-prim-type", ovstage.FilterOp.IN, [kind])])
        with ovstage.PathDictionary(self._stage) as paths, self._stage.query(wanted) as query:
            return sorted(self._read(paths, query, "usd-prim-type"))

    def _read(self, paths, query, attribute):
        found, now = {}, ovstage.OrdinalRange.latest(self.sealed)
        with self._stage.read_attributes(query, [paths.intern_token(attribute)], now) as read:
            read.wait()
            while (group := read.fetch_next()) is not None:
                names = paths.get_path_strings(group.prim_list)
                for index in range(group.prim_count):
                    row = group.data_row_index(index)
                    value = group.array(row) if group.is_array else group.array(0)[row]
                    found[names[group.prim_index(index)]] = np.array(value).ravel()
                self._stage.release_group(group)
        return found
