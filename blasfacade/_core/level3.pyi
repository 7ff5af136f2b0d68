from typing import Any

from blasfacade._arrays.operand import Operand
from blasfacade._core.matrices import MatrixCall

class Level3(MatrixCall):
    def product(self, a: Operand, b: Operand, c: object, alpha: object, beta: object) -> Any: ...
    def batched_product(
        self, a: Operand, b: Operand, c: object, alpha: object, beta: object
    ) -> Any: ...
    def symmetric_product(
        self,
        a: Operand,
        b: object,
        c: object,
        alpha: object,
        beta: object,
        side: str,
        hermitian: bool,
    ) -> Any: ...
    def rank_update(
        self,
        a: Operand,
        b: Operand,
        c: object,
        alpha: object,
        beta: object,
        uplo: str,
        trans: str,
        hermitian: bool,
    ) -> Any: ...
    def in_place(self, a: Operand, b: object, alpha: object, side: str, solve: bool) -> Any: ...
