# The public names. Type checkers read this file, and so does `lazy_loader` at run time.

from . import plots as plots
from .api import Scorer as Scorer
from .api import compress as compress
from .api import elbow as elbow
from .api import extract_palette as extract_palette
from .api import quantize as quantize
from .api import score as score
from .batch.library import process as process
from .batch.outcome import Outcome as Outcome
from .cluster.elbow import Elbow as Elbow
from .cluster.textbook import KMeans as KMeans
from .cluster.textbook import Step as Step
from .cluster.textbook import kmeans as kmeans
from .compression.result import Compressed as Compressed
from .errors import ColorquantError as ColorquantError
from .errors import UsageError as UsageError
from .estimator import ColorQuantizer as ColorQuantizer
from .image import IndexedAnimation as IndexedAnimation
from .image import IndexedImage as IndexedImage
from .palette import ImagePalette as ImagePalette
from .palette import Palette as Palette
from .palette.swatches import ImageSwatch as ImageSwatch
from .palette.swatches import Swatch as Swatch

__version__: str
