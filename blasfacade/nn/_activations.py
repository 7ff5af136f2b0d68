"""Functions of each element or each frame.

Args:
    x: an array of any shape.
    out: an array of the input's shape, which may be the input itself; or None.
    axis: the class axis. A frame is one line along it.
    labels: an array of any shape, with 1 at each frame's class and 0 elsewhere.
    gamma: posteriors such as those of `ctc_posteriors`, in the shape of labels.
    grad: the gradient, in the shape of labels.

Dtypes:
    The arrays have one device and one dtype: float32 or float64.
"""

from __future__ import annotations

from blasfacade._call.call import routine
from blasfacade._help import documented
from blasfacade._types import Array, First, New, Output, Result, Scalar
from blasfacade.nn._call import WalkCall, number


@routine
@documented
def tanh(x: First[New], *, out: Result | None = None) -> Result:
    """The hyperbolic tangent of each element.

    Example:
        >>> print(nn.tanh(np.array([0.0, 100.0])))
        [0. 1.]
    """
    return WalkCall().each_element("TANH", "x", x, out)


@routine
@documented
def exp(x: First[New], *, out: Result | None = None) -> Result:
    """e to the power of each element.

    Example:
        >>> print(nn.exp(np.array([-np.inf, 0.0])))
        [0. 1.]
    """
    return WalkCall().each_element("EXP", "x", x, out)


@routine
@documented
def log(x: First[New], *, clip: bool = False, out: Result | None = None) -> Result:
    """The natural logarithm of each element.

    Args:
        clip: if True, elements below 1e-37 give -85.1.

    Example:
        >>> print(nn.log(np.array([0, 1], np.float32), clip=True))
        [-85.1   0. ]
    """
    return WalkCall().each_element("CLIPPED_LOG" if clip else "LOG", "x", x, out)


@routine
@documented
def sqrt(x: First[New], *, clip: bool = False, out: Result | None = None) -> Result:
    """The square root of each element.

    Args:
        clip: if True, negative elements give 0.

    Example:
        >>> print(nn.sqrt(np.array([-1.0, 9.0]), clip=True))
        [0. 3.]
    """
    return WalkCall().each_element("CLIPPED_SQRT" if clip else "SQRT", "x", x, out)


@routine
@documented
def sigmoid_derivative(y: First[New], *, out: Result | None = None) -> Result:
    """y (1 - y): the slope of the sigmoid where its value is y.

    Args:
        y: an array of any shape, which holds values of the sigmoid.

    Example:
        >>> print(nn.sigmoid_derivative(np.array([0.5, 1.0])))
        [0.25 0.  ]
    """
    return WalkCall().each_element("SIGMOID_DERIVATIVE", "y", y, out)


@routine
@documented
def log_softmax(x: First[New], axis: int = -1, *, out: Result | None = None) -> Result:
    """x - log(sum(exp(x))) along the class axis, without overflow.

    Example:
        >>> print(np.exp(nn.log_softmax(np.array([1000.0, 1000.0]))))
        [0.5 0.5]
    """
    return WalkCall().each_frame("LOG_SOFTMAX", x, axis, out)


@routine
@documented
def hardmax(x: First[New], axis: int = -1, *, out: Result | None = None) -> Result:
    """1 where `argmax` points along the class axis, and 0 elsewhere.

    Example:
        >>> print(nn.hardmax(np.array([2.0, 7.0, 7.0])))
        [0. 1. 0.]
    """
    return WalkCall().each_frame("HARDMAX", x, axis, out)


@routine
@documented
def sequence_error(
    labels: Array,
    probs: Array,
    gamma: Array,
    grad: Output,
    alpha: Scalar = 1,
    *,
    smoothing: float = 0.95,
) -> Output:
    """grad += alpha ((1 - smoothing) probs + smoothing gamma - labels).

    Args:
        probs: the model's probabilities, in the shape of labels.
        alpha: a real number or a 0-d array.
        smoothing: a number, the share of gamma.

    Example:
        >>> labels, probs, gamma = np.array([[1, 0], [0.5, 0.5], [1, 0]])
        >>> print(nn.sequence_error(labels, probs, gamma, np.zeros(2), smoothing=0.5))
        [-0.25  0.25]
    """
    WalkCall().sequence_error(labels, probs, gamma, grad, alpha, number("smoothing", smoothing))
    return grad


@routine
@documented
def drop_frames(
    labels: Array, gamma: Array, grad: Output, *, threshold: float = 1e-10, axis: int = -1
) -> Output:
    """Zero each frame of grad whose label has a gamma below the threshold.

    A frame's label is its first class within 0.1 of 1 in `labels`. One without a label is kept.

    Args:
        threshold: a number, the least gamma that keeps a frame.

    Example:
        >>> labels, gamma = np.eye(2), np.array([[1.0, 0.0], [1.0, 0.0]])
        >>> print(nn.drop_frames(labels, gamma, np.ones((2, 2))))
        [[1. 1.]
         [0. 0.]]
    """
    WalkCall().drop_frames(labels, gamma, grad, number("threshold", threshold), axis)
    return grad
