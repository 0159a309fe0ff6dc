"""Where each method of `Tensor` is written: as a plain function, whose first argument is a tensor.

Those files import `Tensor`, so each is loaded only when one of its methods is first used. That also
means that a half-written task breaks only the methods that stand on it. Editors and type checkers
read `signatures.pyi` instead, which is generated from those functions.
"""

from module2_tensors.given.later import File, in_place, reflected, with_numpy_names

arranging = File(".arranging")
autograd = File(".autograd")
conversion = File(".conversion")
copying = File(".copying")
creation = File(".creation")
elementwise = File(".elementwise")
hooks = File(".hooks")
indexing = File(".indexing")
joining = File(".joining")
linalg = File(".linalg")
logic = File(".logic")
lookup = File(".lookup")
maths = File(".maths")
mutation = File(".mutation")
products = File(".products")
recording = File("..recording")
reduction_gradients = File("..reduction_gradients")
reductions = File(".reductions", with_numpy_names)
selecting = File(".selecting")
shapes = File(".shapes")


class AlsoFunctions:
    """These are both `x.name(...)` and `torch.name(x, ...)`."""

    detach = recording.detach

    clone = reduction_gradients.clone

    diagonal = shapes.diagonal
    flatten = shapes.flatten
    narrow = shapes.narrow
    permute = shapes.permute
    reshape = shapes.reshape
    select = shapes.select
    squeeze = shapes.squeeze
    t = shapes.t
    transpose = shapes.transpose
    unflatten = shapes.unflatten
    unsqueeze = shapes.unsqueeze

    broadcast_to = arranging.broadcast_to
    diag = arranging.diag
    diag_embed = arranging.diag_embed
    diff = arranging.diff
    movedim = arranging.movedim
    ravel = arranging.ravel
    roll = arranging.roll
    rot90 = arranging.rot90
    tensor_split = arranging.tensor_split
    tile = arranging.tile
    trace = arranging.trace
    moveaxis = arranging.movedim
    swapaxes = shapes.transpose

    chunk = joining.chunk
    repeat_interleave = joining.repeat_interleave
    split = joining.split
    unbind = joining.unbind

    argsort = lookup.argsort
    flip = lookup.flip
    gather = lookup.gather
    index_select = lookup.index_select
    nonzero = lookup.nonzero
    scatter = lookup.scatter
    scatter_add = lookup.scatter_add
    sort = lookup.sort
    topk = lookup.topk

    argwhere = selecting.argwhere
    bincount = selecting.bincount
    count_nonzero = selecting.count_nonzero
    index_add = selecting.index_add
    index_copy = selecting.index_copy
    index_fill = selecting.index_fill
    kthvalue = selecting.kthvalue
    masked_select = selecting.masked_select
    median = selecting.median
    take = selecting.take
    take_along_dim = selecting.take_along_dim
    unique = selecting.unique

    abs = elementwise.abs
    add = elementwise.add
    addcdiv = elementwise.addcdiv
    addcmul = elementwise.addcmul
    ceil = elementwise.ceil
    clamp = elementwise.clamp
    clip = elementwise.clip
    cos = elementwise.cos
    div = elementwise.div
    erf = elementwise.erf
    exp = elementwise.exp
    floor = elementwise.floor
    floor_divide = elementwise.floor_divide
    lerp = elementwise.lerp
    log = elementwise.log
    log10 = elementwise.log10
    log1p = elementwise.log1p
    log2 = elementwise.log2
    maximum = elementwise.maximum
    minimum = elementwise.minimum
    mul = elementwise.mul
    neg = elementwise.neg
    pow = elementwise.pow
    reciprocal = elementwise.reciprocal
    relu = elementwise.relu
    remainder = elementwise.remainder
    round = elementwise.round
    rsqrt = elementwise.rsqrt
    sigmoid = elementwise.sigmoid
    sign = elementwise.sign
    sin = elementwise.sin
    sqrt = elementwise.sqrt
    square = elementwise.square
    sub = elementwise.sub
    tanh = elementwise.tanh

    acos = maths.acos
    asin = maths.asin
    atan = maths.atan
    atan2 = maths.atan2
    clamp_max = maths.clamp_max
    clamp_min = maths.clamp_min
    cosh = maths.cosh
    erfinv = maths.erfinv
    exp2 = maths.exp2
    expm1 = maths.expm1
    fmod = maths.fmod
    frac = maths.frac
    logaddexp = maths.logaddexp
    logit = maths.logit
    nan_to_num = maths.nan_to_num
    sinh = maths.sinh
    tan = maths.tan
    trunc = maths.trunc
    xlogy = maths.xlogy

    allclose = logic.allclose
    bitwise_and = logic.bitwise_and
    bitwise_left_shift = logic.bitwise_left_shift
    bitwise_right_shift = logic.bitwise_right_shift
    bitwise_not = logic.bitwise_not
    bitwise_or = logic.bitwise_or
    bitwise_xor = logic.bitwise_xor
    eq = logic.eq
    equal = logic.equal
    ge = logic.ge
    gt = logic.gt
    isclose = logic.isclose
    isfinite = logic.isfinite
    isinf = logic.isinf
    isnan = logic.isnan
    le = logic.le
    logical_and = logic.logical_and
    logical_not = logic.logical_not
    logical_or = logic.logical_or
    logical_xor = logic.logical_xor
    lt = logic.lt
    masked_fill = logic.masked_fill
    ne = logic.ne
    tril = logic.tril
    triu = logic.triu

    all = reductions.all
    amax = reductions.amax
    amin = reductions.amin
    any = reductions.any
    argmax = reductions.argmax
    argmin = reductions.argmin
    cumprod = reductions.cumprod
    cumsum = reductions.cumsum
    logsumexp = reductions.logsumexp
    max = reductions.max
    mean = reductions.mean
    min = reductions.min
    norm = reductions.norm
    prod = reductions.prod
    std = reductions.std
    sum = reductions.sum
    var = reductions.var

    bmm = products.bmm
    dot = products.dot
    matmul = products.matmul
    mm = products.mm
    mv = products.mv
    outer = products.outer

    addmm = linalg.addmm
    baddbmm = linalg.baddbmm
    dist = linalg.dist

    bernoulli = creation.bernoulli
    multinomial = creation.multinomial


class Methods(AlsoFunctions):
    backward = autograd.backward
    detach_ = autograd.detach_
    requires_grad_ = autograd.requires_grad_
    register_hook = hooks.register_hook
    retain_grad = hooks.retain_grad

    bernoulli_ = creation.bernoulli_
    exponential_ = creation.exponential_
    new = creation.new
    new_empty = creation.new_empty
    new_full = creation.new_full
    new_ones = creation.new_ones
    new_tensor = creation.new_tensor
    new_zeros = creation.new_zeros
    normal_ = creation.normal_
    random_ = creation.random_
    uniform_ = creation.uniform_

    item = conversion.item
    numpy = conversion.numpy
    pin_memory = conversion.pin_memory
    to = conversion.to
    tolist = conversion.tolist
    type = conversion.type
    type_as = conversion.type_as
    bfloat16 = conversion.bfloat16
    bool = conversion.to_bool
    byte = conversion.byte
    char = conversion.char
    cpu = conversion.cpu
    cuda = conversion.cuda
    double = conversion.double
    float = conversion.to_float
    half = conversion.half
    int = conversion.to_int
    long = conversion.long

    contiguous = shapes.contiguous
    expand = shapes.expand
    expand_as = shapes.expand_as
    is_contiguous = shapes.is_contiguous
    reshape_as = shapes.reshape_as
    size = shapes.size
    unfold = shapes.unfold
    view = shapes.view
    view_as = shapes.view_as

    repeat = joining.repeat

    fill_diagonal_ = arranging.fill_diagonal_
    squeeze_ = arranging.squeeze_
    t_ = arranging.t_
    transpose_ = arranging.transpose_
    unsqueeze_ = arranging.unsqueeze_

    scatter_ = lookup.scatter_
    scatter_add_ = lookup.scatter_add_

    copy_ = mutation.copy_
    fill_ = mutation.fill_
    zero_ = mutation.zero_
    where = logic.kept_where

    abs_ = in_place(elementwise.abs)
    add_ = in_place(elementwise.add)
    addcdiv_ = in_place(elementwise.addcdiv)
    addcmul_ = in_place(elementwise.addcmul)
    clamp_ = in_place(elementwise.clamp)
    div_ = in_place(elementwise.div)
    exp_ = in_place(elementwise.exp)
    lerp_ = in_place(elementwise.lerp)
    log_ = in_place(elementwise.log)
    masked_fill_ = in_place(logic.masked_fill)
    mul_ = in_place(elementwise.mul)
    neg_ = in_place(elementwise.neg)
    pow_ = in_place(elementwise.pow)
    relu_ = in_place(elementwise.relu)
    sigmoid_ = in_place(elementwise.sigmoid)
    sqrt_ = in_place(elementwise.sqrt)
    sub_ = in_place(elementwise.sub)
    tanh_ = in_place(elementwise.tanh)
    tril_ = in_place(logic.tril)
    triu_ = in_place(logic.triu)
    ceil_ = in_place(elementwise.ceil)
    clip_ = in_place(elementwise.clip)
    floor_ = in_place(elementwise.floor)
    reciprocal_ = in_place(elementwise.reciprocal)
    round_ = in_place(elementwise.round)
    rsqrt_ = in_place(elementwise.rsqrt)
    sign_ = in_place(elementwise.sign)
    square_ = in_place(elementwise.square)
    clamp_max_ = in_place(maths.clamp_max)
    clamp_min_ = in_place(maths.clamp_min)
    erfinv_ = in_place(maths.erfinv)
    nan_to_num_ = in_place(maths.nan_to_num)
    index_add_ = in_place(selecting.index_add)
    index_copy_ = in_place(selecting.index_copy)
    index_fill_ = in_place(selecting.index_fill)

    __add__ = elementwise.add
    __radd__ = elementwise.add
    __iadd__ = in_place(elementwise.add)
    __sub__ = elementwise.sub
    __rsub__ = reflected(elementwise.sub)
    __isub__ = in_place(elementwise.sub)
    __mul__ = elementwise.mul
    __rmul__ = elementwise.mul
    __imul__ = in_place(elementwise.mul)
    __truediv__ = elementwise.div
    __rtruediv__ = reflected(elementwise.div)
    __itruediv__ = in_place(elementwise.div)
    __floordiv__ = elementwise.floor_divide
    __rfloordiv__ = reflected(elementwise.floor_divide)
    __ifloordiv__ = in_place(elementwise.floor_divide)
    __mod__ = elementwise.remainder
    __rmod__ = reflected(elementwise.remainder)
    __imod__ = in_place(elementwise.remainder)
    __pow__ = elementwise.pow
    __rpow__ = reflected(elementwise.pow)
    __ipow__ = in_place(elementwise.pow)
    __and__ = logic.bitwise_and
    __rand__ = reflected(logic.bitwise_and)
    __iand__ = in_place(logic.bitwise_and)
    __or__ = logic.bitwise_or
    __ror__ = reflected(logic.bitwise_or)
    __ior__ = in_place(logic.bitwise_or)
    __xor__ = logic.bitwise_xor
    __rxor__ = reflected(logic.bitwise_xor)
    __ixor__ = in_place(logic.bitwise_xor)
    __lshift__ = logic.bitwise_left_shift
    __rlshift__ = reflected(logic.bitwise_left_shift)
    __rshift__ = logic.bitwise_right_shift
    __rrshift__ = reflected(logic.bitwise_right_shift)
    __neg__ = elementwise.neg
    __abs__ = elementwise.abs
    __invert__ = logic.bitwise_not
    __matmul__ = products.matmul
    __rmatmul__ = reflected(products.matmul)
    __pos__ = reduction_gradients.clone

    __lt__ = logic.lt
    __le__ = logic.le
    __gt__ = logic.gt
    __ge__ = logic.ge
    __eq__ = logic.equals
    __ne__ = logic.differs
    __hash__ = object.__hash__

    __getitem__ = indexing.getitem
    __setitem__ = indexing.setitem
    __repr__ = conversion.describe
    __format__ = conversion.formatted
    __array__ = conversion.as_array
    __index__ = conversion.as_index
    __bool__ = conversion.as_bool
    __int__ = conversion.as_int
    __float__ = conversion.as_float
    __copy__ = copying.shallow
    __deepcopy__ = copying.deep
    __reduce_ex__ = copying.pickled
