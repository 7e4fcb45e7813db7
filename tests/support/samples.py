"""Schema and graph text that between them use every construct. Tests read and mutate them."""

SCHEMAS = [
    "aten::add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor",
    "aten::add_(Tensor(a!) self, Tensor other) -> Tensor(a!)",
    "aten::split(Tensor(a -> *) self, SymInt size, int dim=0) -> Tensor(a)[]",
    "aten::append.t(t[](a!) self, t(c -> *) el) -> t[](a!)",
    "aten::max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
    "demo::pool(Tensor self, int[2] size=1, int[2] stride=[], int[]? pad=[0, -1]) -> Tensor",
    'demo::defaults(float eps=0.5, str mode="a\\"b\\n", Tensor? w=None, bool b=True) -> ()',
    "demo::holders(Dict(str, t) table, Future(t) later, (int, str?) pair) -> Tensor?[]",
    "demo::sets(Tensor(a|b!) self, Union(int, str) either, complex c=1.+2.j) -> ((int, int))",
    "demo::format(str self, ...) -> ...",
    "bare() -> NoneType",
]

RUNNABLE_GRAPHS = [
    """\
graph(%x.1 : Float(2, *, strides=[3, 1], requires_grad=0, device=cpu),
      %n : int):
  %2 : bool = prim::Constant[value=1]() # model.py:3:4
  %one : int = prim::Constant[value=1]()
  %half : Double() = prim::Constant[value={0.5}]()
  %y : Tensor, %total : int = prim::Loop(%n, %2, %x.1, %one)
    block0(%i : int, %y.1 : Tensor, %total.1 : int):
      %small : bool = aten::lt(%i, %one)
      %y.2 : Tensor = prim::If(%small)
        block0():
          %10 : Tensor = aten::tanh(%y.1)
          -> (%10)
        block1():
          -> (%half)
      %total.2 : int = aten::add(%total.1, %i)
      -> (%2, %y.2, %total.2)
  return (%y, %total)
""",
    """\
graph(%items : int[],
      %maybe : str?):
  %pair : (int, (float, str), NoneType) = prim::Constant[value=(1, (-0., "é\\t"), None)]()
  %table : Dict(str, int) = prim::Constant[value=annotate(Dict[str, int], {})]()
  %sizes : int[] = prim::Constant[value=[1, 2]]()
  %device : Device = prim::Constant[value="cpu"]()
  %zero : int = prim::Constant[value=0]()
  %first : int = prim::TupleIndex(%pair, %zero)
  %rest : ((float, str), NoneType) = prim::TupleSlice[beg=1, end=3](%pair)
  %inner : (float, str), %none : NoneType = prim::TupleUnpack(%rest)
  %a : int, %b : int = prim::ListUnpack(%sizes)
  %is_text : bool = prim::isinstance[types=[str, ()]](%maybe)
   = prim::If(%is_text)
    block0():
      %text : str = prim::unchecked_cast(%maybe)
       = aten::_set_item(%table, %text, %b)
      -> ()
    block1():
      -> ()
  %list : int[] = prim::ListConstruct(%first, %a)
  %dict : Dict(int, int[]) = prim::DictConstruct(%a, %items)
  %all : (int[], Dict(int, int[]), Dict(str, int)) = prim::TupleConstruct(%list, %dict, %table)
  return (%all)
""",
    """\
graph(%x : Tensor):
  %later : Future[Tensor] = prim::fork_0(%x)
  %y : Tensor = aten::wait(%later)
  return (%y)
with prim::fork_0 = graph(%x : Tensor):
  %y : Tensor = aten::neg(%x)
  return (%y)
""",
]

GRAPHS = [
    *RUNNABLE_GRAPHS,
    """\
graph(%self : __torch__.Model,
      %x : Tensor(requires_grad=1),
      %half : BFloat16(2, device=cpu)):
  %layer : InterfaceType<Layer> = prim::GetAttr[name="layer"](%self)
  %red : Enum<__torch__.Colour> = prim::Constant[value=__torch__.Colour.RED]()
  %counter : __torch__.Counter = prim::Constant[value=object(0x1234)]()
  %weights : Tensor[] = prim::Constant[value=[<Tensors>]]()
  %unit : ComplexFloat(1) = prim::Constant[value={(0.0,1.0)}]()
  %f : Function = prim::Constant[name="helper"]()
  %a : Tensor = prim::CallFunction(%f, %x)
  %b : Tensor = prim::CallMethod[name="forward"](%layer, %a)
  %c : Tensor = ^in_python()(%b)
  %d : Tensor = demo::unknown[i=-3, f=0.25, c=0.+2.j, s="a", t=int[], ints=[1], types=[int]](%c)
  return (%d)
""",
]
