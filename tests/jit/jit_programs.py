"""Random programs. Each draws its steps from a seed as it runs, so every run takes the same."""

import random

import numpy as np

import blasfacade as bf

ORDER = 8  # of the two matrices that a program is given


def tame(value):
    return value / (1 + abs(value))


def add_twice(factor, pair, dtype):
    bf.axpy(factor, *pair, dtype=dtype)
    bf.axpy(factor, *pair, dtype=dtype)


class Block:
    """A function's steps, or a loop body's. `depth` is how many loops may yet be nested.

    With a `mix`, it keeps to the routines that take one.
    """

    def __init__(self, seed, matrices, values, reverses, depth, mix):
        self.mix, self.dtype = mix, mix and mix.partition(" in ")[2] or None
        self.rng, self.reverses, self.depth = random.Random(seed), reverses, depth
        self.matrices, self.values, self.made = matrices, [*values], []

    def run(self, count, loops=0):
        kinds = [self.level1] * 3 + [self.level2, self.level3]
        kinds += [self.level3 if self.mix else self.system, self.new_output]
        kinds += [self.reduction, self.arithmetic, self.element, self.assignment] * 2
        kinds += [self.pivot, self.two_outputs, self.callback]
        steps = self.rng.choices(kinds, k=count) + [self.loop] * loops
        self.rng.shuffle(steps)
        for step in steps:
            step()
        return self

    def span(self, n, length=ORDER):
        step = self.rng.choice([1, 1, 2] if 2 * n <= length else [1])
        start = self.rng.randrange(length - (n - 1) * step)
        last = start + (n - 1) * step
        if self.rng.random() < 0.25 and self.reverses:
            return slice(last, start - 1 if start else None, -step)
        return slice(start, last + 1, step)

    def whole(self):
        a = self.rng.choice(self.matrices)
        return a.T if self.rng.random() < 0.4 else a

    def matrix(self, m, n):
        return self.whole()[self.span(m), self.span(n)]

    def vector(self, n):
        return self.whole()[self.rng.randrange(ORDER), self.span(n)]

    def operand(self, n):
        """Only to be read."""
        made = [each for each in self.made if each.shape == (n,)]
        return self.rng.choice([self.vector(n), self.whole().diagonal()[self.span(n)], *made])

    def sizes(self, count):
        return [self.rng.randint(2, 5) for _ in range(count)]

    def value(self):
        return self.rng.choice(self.values[-4:])

    def factor(self):
        if self.rng.random() < 0.3:
            return self.rng.choice([0, 1, -1, 0.75])
        return tame(self.value())

    def level1(self):
        m, n = self.sizes(2)
        is_flat = self.rng.random() < 0.7
        x, y = (self.operand(n), self.vector(n)) if is_flat else map(self.matrix, (m, m), (n, n))
        match self.rng.randrange(4):
            case 0:
                bf.scal(self.factor(), y)
            case 1:
                bf.axpy(self.factor(), x, y, dtype=self.dtype)
            case 2:
                bf.axpby(self.factor(), x, self.factor(), y, dtype=self.dtype)
            case 3:
                bf.copy(x, y, dtype=self.dtype)

    def two_outputs(self):
        a, (n,), (i, j) = self.whole(), self.sizes(1), self.rng.sample(range(ORDER), 2)
        x, y = a[i, self.span(n)], a[j, self.span(n)]
        if self.rng.random() < 0.1 and not self.dtype:
            y = self.vector(n)  # which may overlap x, and is then refused
        if self.rng.random() < 0.5 or self.mix:
            bf.swap(x, y)
        else:
            bf.rot(x, y, 0.6, self.factor())

    def level2(self):
        (m, n), uplo = self.sizes(2), self.rng.choice("UL")
        match self.rng.randrange(2 if self.mix else 4):
            case 0:
                a, x, y = self.matrix(n, m), self.operand(n), self.vector(m)
                factors = self.factor(), self.factor()
                bf.gemv(a, x, y, *factors, trans=self.rng.choice("TC"), dtype=self.dtype)
            case 1:
                x, y, a = self.operand(m), self.operand(n), self.matrix(m, n)
                bf.gerc(x, y, a, self.factor(), dtype=self.dtype)
            case 2:
                bf.hemv(self.matrix(n, n), self.operand(n), self.vector(n), 0.5, 1, uplo=uplo)
            case 3:
                bf.trsv(self.matrix(n, n), self.vector(n), uplo=uplo, diag="U")

    def level3(self):
        (m, n, k), uplo = self.sizes(3), self.rng.choice("UL")
        match self.rng.randrange(1 if self.mix else 4):
            case 0:
                a, b, c = self.matrix(m, k), self.matrix(k, n), self.matrix(m, n)
                bf.gemm(a, b, c, self.factor(), self.factor(), dtype=self.dtype)
            case 1:
                bf.syrk(self.matrix(n, k), self.matrix(n, n), self.factor(), 0.5, uplo=uplo)
            case 2:
                bf.trmm(self.matrix(m, m), self.matrix(m, n), self.factor(), uplo=uplo)
            case 3:
                bf.geam(self.matrix(m, n), self.matrix(m, n), self.matrix(m, n), self.factor())

    def system(self):
        n, k = 3, 2  # each order has kernels of its own
        a, b = bf.zeros_like(self.matrices[0], (n, n)), self.matrix(n, k)
        for i in range(n):
            a[i, i] += 1
        factor = self.matrix(n, 2)
        bf.gemm(factor, factor, a, 0.25, 1, trans_b="C")
        match self.rng.randrange(3):
            case 0:
                bf.solve(a, b)
            case 1:
                bf.getrs(a, bf.getrf(a), b, trans="T")
            case 2:
                bf.potrs(bf.potrf(a, uplo="L"), b, uplo="L")

    def new_output(self):
        m, n = self.sizes(2)
        a, x = self.matrix(m, n), self.operand(n)
        self.made.append(bf.gemv(a, x, alpha=self.factor(), dtype=self.dtype))
        self.made.append(bf.geru(self.made[-1], self.operand(n), dtype=self.dtype))

    def reduction(self):
        (n,) = self.sizes(1)
        x, y = self.operand(n), self.operand(n)
        match self.rng.randrange(4):
            case 0:
                self.values.append(bf.dotc(x, y, dtype=self.dtype))
            case 1:
                self.values.append(self.rng.choice([bf.nrm2, bf.asum])(x, dtype=self.dtype))
            case 2 if self.mix:
                self.vector(n)[1] = bf.dotu(x, y, dtype=self.dtype)
            case 2:
                bf.dotu(x, y, out=self.vector(n)[1, ...])
            case 3:
                sums = bf.dotu(self.matrix(n, 3), self.matrix(n, 3), axis=1, dtype=self.dtype)
                self.made.append(sums[:, None] if self.mix else sums)  # no operand, in float32

    def arithmetic(self):
        p, q = self.value(), self.value()
        formulas = [
            lambda: p * tame(q) - 0.5,
            lambda: (p + q.conjugate()) / (2 + abs(q)),
            lambda: (1 + abs(p)) ** 0.5 - q.real + p.imag,
            lambda: bf.where((abs(p) > 0.7 * abs(q) + 0.1) | (p.real < -0.3), -p, q),
        ]
        self.values.append(self.rng.choice(formulas)())

    def element(self):
        a, i, j = self.whole(), self.rng.randrange(ORDER), self.rng.randrange(-ORDER, 0)
        match self.rng.randrange(3):
            case 0:  # one that is not saved is refused if it is used after a write
                self.values.append(a[i, j] * 1 if self.rng.random() < 0.8 else a[i, j])
            case 1:
                a[i, j] += self.factor()
            case 2:
                bf.scal(tame(a[i, j]), a[i])

    def assignment(self):
        m, n = self.sizes(2)
        sources = [self.factor(), self.matrix(m, n), self.operand(n), self.matrix(m, 1)]
        self.matrix(m, n)[...] = self.rng.choice(sources)

    def pivot(self):
        a, k = self.whole(), self.rng.randrange(ORDER - 1)
        row = k + self.rng.choice([bf.iamax, bf.iamin])(a[k:, k])
        match self.rng.randrange(4):
            case 0:
                bf.swap(a[k], a[row])
            case 1:
                bf.axpy(self.factor(), self.operand(ORDER), a[row], dtype=self.dtype)
            case 2:
                self.values.append(a[row, k] * 1)
            case 3:
                a[:3, row] = self.factor()

    def callback(self):
        (n,) = self.sizes(1)
        bf.callback(add_twice, self.factor(), (self.operand(n), self.vector(n)), self.dtype)

    def loop(self):
        seed, most = self.rng.random(), self.rng.choice([0, 2, 3, 3])
        inner = self.depth > 1 and self.rng.random() < 0.5

        def body(state):
            count, carried = state
            values = [*self.values, carried]
            block = Block(seed, self.matrices, values, self.reverses, self.depth - 1, self.mix)
            return count + 1, tame(carried + block.run(3, inner).value())

        def goes_on(state):
            return (state[0] < 2) | (abs(state[1]) > 0.4)

        # In the widest precision: a plain loop of no steps cannot learn its body's dtype.
        start = 0, self.matrices[0][0, 0] * np.float64(1)
        self.values.append(bf.while_loop(goes_on, body, start, max_steps=most)[1])


def program(a, b, p, q, *, seed, reverses, depth, mix=None):
    block = Block(seed, (a, b), (p, q), reverses, depth, mix).run(9, loops=min(depth, 1))
    return [value * 1 for value in block.values[-3:]] + block.made
