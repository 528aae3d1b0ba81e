"""The image data sets that go by name: where they are published, and what they hold."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.data.formats.choice import read_files
from bench.data.layouts import read_celeba, read_cifar10, read_stl10_unlabelled
from bench.data.opening import Reader
from bench.data.spec import Reading
from bench.download import Remote


@dataclass(frozen=True)
class KnownDataset:
    """The defaults describe a user's own data."""

    about: str = ""
    counts: tuple[int, int] = (60_000, 10_000)
    """Training and test images."""
    shape: tuple[int, int, int] = (1, 28, 28)
    classes: tuple[str, ...] = ()
    remotes: tuple[Remote, ...] = ()
    shipped: Path | None = None
    subfolder: str | None = None
    """Where torchvision keeps it, under a root that it shares with other data sets."""
    reading: Reading = field(default_factory=Reading)
    read: Reader = read_files
    stacked: bool = False


def _remotes(folder: str, bases: list[str], files: dict[str, tuple[int, str]]) -> tuple[Remote, ...]:
    return tuple(
        Remote(f"{folder}/{name}", tuple(base + name for base in bases), checksum, size)
        for name, (size, checksum) in files.items()
    )


def _idx_names(*files: tuple[int, str]) -> dict[str, tuple[int, str]]:
    names = [f"{split}-{part}-ubyte.gz" for split in ("train", "t10k") for part in ("images-idx3", "labels-idx1")]
    return dict(zip(names, files, strict=True))


_DIGITS = tuple("0123456789")
_CLOTHES = ("t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle-boot")
_CIFAR100 = """
apple aquarium_fish baby bear beaver bed bee beetle bicycle bottle bowl boy bridge bus butterfly camel can castle
caterpillar cattle chair chimpanzee clock cloud cockroach couch crab crocodile cup dinosaur dolphin elephant
flatfish forest fox girl hamster house kangaroo keyboard lamp lawn_mower leopard lion lizard lobster man maple_tree
motorcycle mountain mouse mushroom oak_tree orange orchid otter palm_tree pear pickup_truck pine_tree plain plate
poppy porcupine possum rabbit raccoon ray road rocket rose sea seal shark shrew skunk skyscraper snail snake spider
squirrel streetcar sunflower sweet_pepper table tank telephone television tiger tractor train trout tulip turtle
wardrobe whale willow_tree wolf woman worm
"""
_GITHUB = "https://raw.githubusercontent.com"

_MNIST = KnownDataset(
    "handwritten digits (LeCun, Cortes and Burges)",
    classes=_DIGITS,
    subfolder="MNIST",
    remotes=_remotes(
        "mnist",
        ["https://ossci-datasets.s3.amazonaws.com/mnist/", "https://storage.googleapis.com/cvdf-datasets/mnist/"],
        _idx_names(
            (9_912_422, "sha256:440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"),
            (28_881, "sha256:3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"),
            (1_648_877, "sha256:8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"),
            (4_542, "sha256:f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"),
        ),
    ),
)

_STL10 = KnownDataset(
    "photographs from ImageNet (Coates, Lee and Ng)",
    counts=(5_000, 8_000),
    shape=(3, 96, 96),
    classes=("airplane", "bird", "car", "cat", "deer", "dog", "horse", "monkey", "ship", "truck"),
    subfolder="stl10_binary",
    remotes=_remotes(
        "stl10",
        ["http://ai.stanford.edu/~acoates/stl10/"],
        {
            "stl10_binary.tar.gz": (
                2_640_397_119,
                "sha256:f31fd99273a1acb8609c8db427cebb1de3f71de77758cdc0e22956e1289b9866",
            )
        },
    ),
)

KNOWN_DATASETS = {
    "fashion-mini": KnownDataset(
        "a shipped part of Fashion-MNIST",
        counts=(5_000, 1_000),
        classes=_CLOTHES,
        shipped=Path(__file__).with_name("fashion-mini"),
    ),
    "mnist": _MNIST,
    "fashion-mnist": KnownDataset(
        "clothes (Xiao, Rasul and Vollgraf)",
        classes=_CLOTHES,
        subfolder="FashionMNIST",
        remotes=_remotes(
            "fashion-mnist",
            [
                f"{_GITHUB}/zalandoresearch/fashion-mnist/b2617bb6d3ffa2e429640350f613e3291e10b141/data/fashion/",
                "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
            ],
            _idx_names(
                (26_421_880, "sha256:3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84"),
                (29_515, "sha256:a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845"),
                (4_422_102, "sha256:346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073"),
                (5_148, "sha256:67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5"),
            ),
        ),
    ),
    "kannada-mnist": KnownDataset(
        "handwritten Kannada digits (Prabhu)",
        classes=_DIGITS,
        remotes=_remotes(
            "kannada-mnist",
            [
                f"{_GITHUB}/vinayprabhu/Kannada_MNIST/f8390ece0c6990551e6f35189ccc42757bb29c43"
                "/data/output_tensors/MNIST_format/"
            ],
            {
                # This size is an estimate, six times the test file's; only the plan's total uses it.
                "X_kannada_MNIST_train-idx3-ubyte.gz": (6_700_000, "git:b588ed8355da1fc0dd0c2707947c132f7aa427c0"),
                "y_kannada_MNIST_train-idx1-ubyte.gz": (199, "git:bcfa4effc50c989ea25264975dc38e14d6f8ecc1"),
                "X_kannada_MNIST_test-idx3-ubyte.gz": (1_120_203, "git:1dc875a6b5278cf9504eda58ac28530bb65817e9"),
                "y_kannada_MNIST_test-idx1-ubyte.gz": (103, "git:46809f488ce804791478598cc66f7ef85639eae1"),
            },
        ),
    ),
    "stacked-mnist": replace(
        _MNIST,
        about="three MNIST digits as colour channels: 1,000 modes",
        counts=(128_000, 10_000),
        shape=(3, 28, 28),
        classes=tuple(f"{mode:03}" for mode in range(1000)),
        stacked=True,
    ),
    "cifar10": KnownDataset(
        "small photographs (Krizhevsky)",
        counts=(50_000, 10_000),
        shape=(3, 32, 32),
        classes=("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"),
        subfolder="cifar-10-batches-py",
        read=read_cifar10,
        remotes=_remotes(
            "cifar10",
            [
                "https://www.cs.toronto.edu/~kriz/",
                "https://mindspore-website.obs.cn-north-4.myhuaweicloud.com/notebook/datasets/",
            ],
            {
                "cifar-10-binary.tar.gz": (
                    170_052_171,
                    "sha256:c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
                )
            },
        ),
    ),
    "cifar100": KnownDataset(
        "small photographs in 100 classes (Krizhevsky)",
        counts=(50_000, 10_000),
        shape=(3, 32, 32),
        classes=tuple(_CIFAR100.split()),
        subfolder="cifar-100-python",
        remotes=_remotes(
            "cifar100",
            ["https://www.cs.toronto.edu/~kriz/"],
            {
                "cifar-100-binary.tar.gz": (
                    168_513_733,
                    "sha256:58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
                )
            },
        ),
    ),
    "stl10": _STL10,
    "stl10-unlabeled": replace(
        _STL10, about="the unlabelled part of STL-10", counts=(100_000, 8_000), classes=(), read=read_stl10_unlabelled
    ),
    "celeba": KnownDataset(
        "aligned faces (Liu, Luo, Wang and Tang), for non-commercial research",
        counts=(162_770, 19_962),
        shape=(3, 64, 64),
        subfolder="celeba",
        reading=Reading(size=64, channels=3, crop=160),
        read=read_celeba,
        remotes=(
            Remote(
                "celeba/img_align_celeba.zip",
                (
                    "https://s3.amazonaws.com/pytorch-tutorial-assets/img_align_celeba.zip",
                    # Last, since Drive refuses a file once its daily quota is spent.
                    "https://drive.usercontent.google.com/download"
                    "?id=0B7EVK8r0v71pZjFTYXZWM3FlRnM&export=download&confirm=t",
                ),
                "sha256:46fb89443c578308acf364d7d379fe1b9efb793042c0af734b6112e4fd3a8c74",
                1_443_490_838,
            ),
        ),
    ),
}
