"""Write a tiny random checkpoint of each COMET architecture: `python tiny_comet.py FOLDER`. Its scores mean nothing."""

import sys
from pathlib import Path

import pytorch_lightning
import torch
import yaml
from comet.models import RegressionMetric, XCOMETMetric
from transformers import XLMRobertaConfig, XLMRobertaTokenizerFast

folder = Path(sys.argv[1])
encoder = folder / "encoder"
XLMRobertaTokenizerFast.from_pretrained("FacebookAI/xlm-roberta-base").save_pretrained(encoder)
sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
XLMRobertaConfig(vocab_size=250_002, max_position_embeddings=514, initializer_range=0.5, **sizes).save_pretrained(
    encoder
)

torch.manual_seed(0)
shared = {"pretrained_model": str(encoder), "hidden_sizes": [16], "load_pretrained_weights": False}
models = {
    "comet": RegressionMetric(**shared),
    "xcomet": XCOMETMetric(encoder_model="XLM-RoBERTa", word_layer=0, **shared),
}
# About half of the words are then marked as minor errors.
tagger = models["xcomet"].hidden2tag
tagger.weight.data[0] = -tagger.weight.data[1]
tagger.bias.data = torch.tensor([0.0, 0.0, -9.0, -9.0])
models["xcomet"].encoder.model.embeddings.token_type_embeddings.weight.data.zero_()
for name, model in models.items():
    (folder / name / "checkpoints").mkdir(parents=True)
    options = dict(model.hparams)
    checkpoint = {
        "state_dict": model.state_dict(),
        "hyper_parameters": options,
        "pytorch-lightning_version": pytorch_lightning.__version__,
    }
    torch.save(checkpoint, folder / name / "checkpoints" / "model.ckpt")
    (folder / name / "hparams.yaml").write_text(yaml.safe_dump(options))
