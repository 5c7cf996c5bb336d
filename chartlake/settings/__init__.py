"""Settings, from flags, then `CHARTLAKE_*` variables, then a TOML file."""

from chartlake.settings.chunks import ChunkSettings
from chartlake.settings.clinical import ClinicalSettings
from chartlake.settings.coding import CodingSettings
from chartlake.settings.patients import PatientSettings
from chartlake.settings.privacy import PrivacySettings, RedactionSettings
from chartlake.settings.quality import QualitySettings
from chartlake.settings.reading import ReadingSettings
from chartlake.settings.report import ReportSettings
from chartlake.settings.review import ReviewSettings
from chartlake.settings.running import ClusterSettings, LogSettings, RetentionSettings, RunSettings
from chartlake.settings.service import MetricsSettings, ServiceClientSettings, ServiceSettings
from chartlake.settings.storage import StorageSettings
from chartlake.settings.text_files import TextFileSettings
from chartlake.settings.vlm import VlmSettings


class Settings(
    RunSettings,
    LogSettings,
    StorageSettings,
    ReadingSettings,
    VlmSettings,
    PatientSettings,
    ClinicalSettings,
    CodingSettings,
    TextFileSettings,
    ChunkSettings,
    PrivacySettings,
    RedactionSettings,
    QualitySettings,
    ReportSettings,
    ReviewSettings,
    ServiceSettings,
    ServiceClientSettings,
    MetricsSettings,
    ClusterSettings,
    RetentionSettings,
):
    """Every setting, under one flat set of names."""
